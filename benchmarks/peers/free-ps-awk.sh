#!/bin/sh
# The usual cron script: the machine's figures from free, and jobs and people from one pass over ps.
free -m | awk '/^Mem:/ { print "FreeMB = " $7 } /^Swap:/ { print "SwapMB = " $3 }'
ps -eo pid=,ppid=,uid=,rss=,pcpu=,comm= | awk '
    $6 == "condor_starter" { starter[$1] = $1 }
    $2 in starter { starter[$1] = starter[$2]; job[starter[$1]] += $4; next }
    $3 >= 1000 { people += $4; load += $5 }
    END {
        for (pid in job) print "Job" pid "MB = " int(job[pid] / 1024)
        print "PeopleMB = " int(people / 1024)
        print "PeopleLoad = " load / 100
    }'
