"""What every part uses: units, safe text, HTCondor's releases and the one exception."""
