import sys

from hawkeye_mem.commands.main import main

sys.exit(main())
