plugin_path: [.]
plugins:
  - name: census
    isolate: true
    format: json
    output: out/%n.%e
    options: {threshold: 5ms, loud: true, top: 3, share: 0.25, size: 2MB, style: fancy, windows: [5ms, 2s]}
  - {name: summary, format: json, output: out/%n.%e, options: {interval: 1s, long_stop: 20ms}}
  - {name: numa, format: json, output: out/%n.%e, options: {residency: false}}
  - {name: cardcleaning, format: json, output: out/%n.%e, options: {refinement: true}}
  - {name: allocctx, format: json, output: out/%n.%e, options: {cycles: global, top: 3}}
  - {name: mmu, format: json, output: out/%n.%e, rotate: {size: 20MB, keep: 5}, options: {interval: 1s}}
  - {name: verbose, format: json, output: out/%n.%e, options: {extended: true, dialect: classic}}
  - {name: doctor, format: json, output: out/%n.%e, options: {interval: 10min, evidence: cheap}}
  - {name: budget, format: json, output: out/%n.%e, options: {max_pause: 1h}}
  - {name: prometheus, options: {textfile: gctap.prom}}
  - {name: report, enabled: false}
