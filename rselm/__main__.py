"""``python -m rselm``."""

from rselm.cli import main

main()
