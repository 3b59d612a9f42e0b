import sys

from whenabouts.cli import main

sys.exit(main())
