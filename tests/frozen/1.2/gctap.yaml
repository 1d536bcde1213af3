plugin_path: [.]
retain: {size: 256MB, files: 5000}
processes:
  include: [{cgroup: /system.slice}, {user: root, title: "org.apache.catalina.*"}]
  exclude: [{title: "org.gradle.*"}]
  max: 50
plugins:
  - {name: census, format: json, output: out/%n.%e, options: {threshold: 5ms}}
  - {name: summary, format: json, output: out/%n.%e, options: {interval: 1s, long_stop: 20ms, phases: true}}
  - {name: numa, format: json, output: out/%n.%e}
  - {name: cardcleaning, format: json, output: out/%n.%e}
  - {name: allocctx, format: json, output: out/%n.%e, options: {cycles: global, top: 3}}
  - {name: mmu, format: json, output: out/%n.%e, options: {interval: 1s}}
  - {name: verbose, format: json, output: out/%n.%e, options: {extended: true}}
  - {name: doctor, format: json, output: out/%n.%e, options: {long_pause: 50ms, listed: 5}}
  - {name: sites, format: json, output: out/%n.%e, options: {top: 3, depth: 4, interval: 1min, native: true}}
  - {name: memory, format: json, output: out/%n.%e, options: {interval: 1s, warn_at: 80}}
  - {name: sizing, format: json, output: out/%n.%e, options: {max_stopped_percent: 30, steps: 1, samples: true}}
  - name: budget
    format: json
    output: out/%n.%e
    options: {max_stop: 1h, max_stall: 1h, max_heap_after_gc: 1GB, max_full_collections: 99, warm_up: 100ms,
              max_stopped_percent: 99, max_resident: 4GB, unavailable: pass}
  - {name: prometheus, options: {textfile: gctap.prom, max_processes: 10, phases: true, linger: 1min,
                                 memory_parts: true}}
  - name: otlp
    enabled: false
    options: {endpoint: "http://localhost:4318", interval: 30s, findings: 5min, long_stop: 50ms, evidence: cheap,
              queue: 1MB, drain: 1s, max_processes: 10}
  - {name: csv, output: files/%n.%e, options: {threads: true}}
  - {name: trace, output: files/%n.%e, options: {phases: true}}
  - {name: pprof, output: files/%n.%e}
  - {name: collapsed, output: files/%n.%e, options: {lines: true}}
  - {name: report, output: files/%n.%e, options: {points: 500}}
