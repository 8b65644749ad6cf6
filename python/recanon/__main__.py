import os
import sys

from recanon._binary import binary

os.execv(binary(), ["recanon", *sys.argv[1:]])
