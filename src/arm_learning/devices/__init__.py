"""Servo buses and the marker tracker."""
