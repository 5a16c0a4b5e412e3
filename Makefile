# Each target sets up what it needs in a virtual environment. ARGS go to the command that it runs.
PYTHON ?= python3

# A sourced ROS installation is used as it is: the rclpy wheels must never be laid over one.
ifeq ($(shell $(PYTHON) -c "import rclpy" 2>/dev/null && test -n "$$AMENT_PREFIX_PATH" && echo yes),yes)
VENV := .venv-$(or $(ROS_DISTRO),ros)
VENV_FLAGS := --system-site-packages
RUN_EXTRAS := sourced
else
VENV := .venv
RUN_EXTRAS := ros
unexport PYTHONPATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION
endif
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1

.PHONY: demo gazebo test test-gazebo test-colcon test-oldest lint bench pictures reference setup

demo: setup
	@$(BIN)/arm-learning demo $(ARGS)

gazebo: setup
	@VENV=$(VENV) scripts/gazebo.sh arm-learning demo --arm gazebo $(ARGS)

test: $(VENV)/has-test
	$(BIN)/python -m pytest -m "not gazebo" $(ARGS)

test-gazebo: $(VENV)/has-test
	VENV=$(VENV) scripts/gazebo.sh python -m pytest -m gazebo $(ARGS)

test-colcon: $(VENV)/has-test $(VENV)/has-colcon
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/colcon_check.sh $(ARGS)

test-oldest:
	scripts/oldest_stack.sh $(ARGS)

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/has-test $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(ARGS)

pictures: setup
	VENV=$(VENV) scripts/gazebo.sh python scripts/pictures.py $(ARGS)

reference: setup
	$(BIN)/python scripts/reference.py

setup: $(VENV)/has-$(RUN_EXTRAS)

$(BIN)/python:
	@$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	@touch $(VENV)/COLCON_IGNORE

$(VENV)/has-ros: setup.py | $(BIN)/python
	@echo "Installing arm_learning and rclpy into $(VENV)" >&2
	@$(INSTALL) --editable ".[ros]" >&2
	@touch $@

$(VENV)/has-sourced: setup.py | $(BIN)/python
	@$(INSTALL) --editable . >&2
	@touch $@

$(addprefix $(VENV)/has-,test lint bench colcon): $(VENV)/has-%: $(VENV)/has-$(RUN_EXTRAS)
	$(INSTALL) --editable ".[$*]"
	@touch $@
