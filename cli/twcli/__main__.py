import sys

from twcli.main import main

sys.exit(main())
