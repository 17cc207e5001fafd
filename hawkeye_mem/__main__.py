import sys

from hawkeye_mem.commands.main import main

if __name__ == "__main__":  # the processes of `simulate` import this module too
    sys.exit(main())
