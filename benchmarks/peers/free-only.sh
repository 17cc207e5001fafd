#!/bin/sh
# The plainest cure: available memory, sent to the collector at every run.
free -m | awk '/^Mem:/ { print "FreeMB = " $7; print "- update:true" }'
