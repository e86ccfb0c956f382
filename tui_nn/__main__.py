import sys

from tui_nn.cli import main

sys.exit(main())
