"""Read the machine and its startd. A probe that fails blanks its own fields and no others."""
