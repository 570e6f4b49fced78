import sys

from tinygcn.tools.cli import main

sys.exit(main())
