import sys

from arm_learning.cli import main

sys.exit(main())
