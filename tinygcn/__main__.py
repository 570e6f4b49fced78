import sys

from tinygcn.cli import main

sys.exit(main())
