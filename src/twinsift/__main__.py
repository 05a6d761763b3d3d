import sys

from twinsift.cli import main

sys.exit(main())
