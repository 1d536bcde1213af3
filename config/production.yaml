# What is cheap enough to leave on for ever: gctap run -c production.yaml --fail-open -- COMMAND
# Copy it to /etc/gctap/gctap.yaml to make it the default. Edits take effect in programs that are being traced.
#
# In an output, %L is the logs folder ($LOGS_DIRECTORY, else ~/.local/state/gctap), %n the plugin's name,
# %p the traced process's pid and %e the usual extension.

# Past either limit, gctap deletes the oldest of the files below, from this run and from earlier ones.
retain: {size: 256MB, files: 5000}

plugins:
  # A line for each long stop and a line a minute, on stderr, where the service's own log goes.
  - name: summary
    options: {long_stop: 100ms, interval: 1min}

  # It warns on stderr as the memory limit nears. Its file outlives a kill of the whole cgroup.
  - name: memory
    output: "%L/%n-%p.%e"
    rotate: {size: 20MB, keep: 5}
    options: {interval: 1min}

  - name: mmu
    output: "%L/%n-%p.%e"
    rotate: {size: 20MB, keep: 5}
    options: {interval: 1min}

  # For the thread behind a slow stop or an explicit collection, set evidence to moderate while the service runs.
  - name: doctor
    output: "%L/%n-%p.%e"
    rotate: {size: 20MB, keep: 5}
    options: {interval: 10min, evidence: cheap}

  # As cheap as the rest. It is off because each service needs a port of its own; `gctap attach --all` needs one.
  - name: prometheus
    enabled: false
    options: {listen: "127.0.0.1:9747"}
