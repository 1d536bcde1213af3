# The plugins that gctap loads. `gctap plugins show NAME` lists a plugin's options, and `gctap config check FILE`
# checks a config. Edits take effect in programs that are being traced.
#
# In an output, %L is the logs folder ($LOGS_DIRECTORY, else ~/.local/state/gctap), %n the plugin's name,
# %p the traced process's pid and %e the usual extension.

# Past either limit, gctap deletes the oldest of the files below, from this run and from earlier ones.
retain: {size: 256MB, files: 5000}

plugins:
  - summary
  - doctor
  - name: memory
    output: "%L/%n-%p.%e"
    options: {interval: 10s}
  - name: numa
    output: "%L/%n-%p.%e"
  - name: cardcleaning
    output: "%L/%n-%p.%e"
  - name: allocctx
    output: "%L/%n-%p.%e"
  - name: mmu
    output: "%L/%n-%p.%e"
  - name: verbose
    output: "%L/%n-%p.%e"
