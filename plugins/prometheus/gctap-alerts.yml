# Example alerts on the metrics of gctap's prometheus plugin. Copy them, and fit the figures to your service.
groups:
  - name: gctap
    rules:
      - alert: GcLongPause
        expr: >-
          increase(gctap_pause_seconds_count[5m])
          > ignoring (le) increase(gctap_pause_seconds_bucket{le="0.5"}[5m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) had a GC pause of over 500 ms"

      - alert: GcSlowToStop
        expr: >-
          increase(gctap_time_to_stop_seconds_count[5m])
          > ignoring (le) increase(gctap_time_to_stop_seconds_bucket{le="0.1"}[5m])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) waited over 100 ms for a thread to stop"

      - alert: GcStoppedOften
        expr: rate(gctap_stopped_seconds_total[5m]) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) is stopped for over a tenth of the time"

      - alert: GcUsesManyProcessors
        expr: gctap_gcu_ratio > 0.25 and gctap_process_running == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) spends over a quarter of its processors on GC"

      - alert: GcHeapNearlyFull
        expr: >-
          min_over_time(gctap_heap_after_gc_bytes[15m]) / gctap_heap_max_bytes > 0.85
          and gctap_process_running == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) has a heap that stays 85% full after GC"

      # These two are the doctor's own forecasts, which need no history, and so also come in time for a fast leak.
      - alert: MemoryLeaks
        expr: gctap_finding{finding=~"heap-growth|memory-growth|metaspace-growth"} and ignoring (finding) gctap_process_running == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) has the finding {{ $labels.finding }}"

      - alert: MemoryWillRunOut
        expr: gctap_finding{finding!="out-of-memory"} == 2 and ignoring (finding) gctap_process_running == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) will soon run out of memory: {{ $labels.finding }}"

      - alert: GcAllocationStalls
        expr: rate(gctap_stall_seconds_sum[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) allocates faster than its collector frees"

      # It compares the least of each half hour, so that memory which comes and goes does not count.
      - alert: MemoryGrows
        expr: >-
          min_over_time(gctap_resident_part_bytes{part=~"malloc|buffers|stacks|classes|shared|other"}[30m])
          > 1.2 * min_over_time(gctap_resident_part_bytes[30m] offset 30m) + 32 * 1024 * 1024
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) keeps growing outside its heap, in {{ $labels.part }}"

      - alert: MemoryNearLimit
        expr: gctap_memory_charged_bytes / gctap_memory_limit_bytes > 0.9 and gctap_process_running == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) is in a cgroup that holds over 90% of its memory limit"

      - alert: OutOfMemory
        expr: gctap_out_of_memory > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} (pid {{ $labels.pid }}) has run out of {{ $labels.memory }} memory"

      - alert: GctapLosesEvents
        expr: increase(gctap_lost_events_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The GC figures of {{ $labels.command }} (pid {{ $labels.pid }}) are incomplete"
