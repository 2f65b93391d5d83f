"""Do the tutorials in a real window, with the mouse, and make their pictures in docs/images.

Name some to do only those.
With no display, put ``xvfb-run -a -s "-screen 0 1366x768x24"`` first.
"""

import sys

from tests.screenshots.sitting import sitting
from tests.screenshots.tutorials import TUTORIALS
from tests.shared_data import DATA

if not DATA.is_dir():
    sys.exit(f"The tutorials need the images in {DATA}.")
if unknown := set(sys.argv[1:]) - set(TUTORIALS):
    sys.exit(f"There is no tutorial named {unknown.pop()}. Choose from {', '.join(TUTORIALS)}.")
for name in sys.argv[1:] or TUTORIALS:
    with sitting() as user:
        TUTORIALS[name](user)
