import sys

from dmap.cli import main

sys.exit(main())
