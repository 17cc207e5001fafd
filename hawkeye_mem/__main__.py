import sys

from hawkeye_mem.cli import main

sys.exit(main())
