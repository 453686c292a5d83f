import sys

from frameblend_ros.cli.main import main

sys.exit(main())
