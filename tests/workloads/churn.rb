# Makes garbage beside a live set between two explicit collections, and prints what Ruby counted.
# usage: churn.rb ROUNDS [LIVE]
require "json"

def counts
  GC.stat.slice(:count, :minor_gc_count, :major_gc_count, :heap_marked_slots, :heap_allocated_pages)
    .merge(time_ms: GC.total_time / 1e6, waited_ms: File.read("/proc/self/schedstat").split[1].to_i / 1e6)
end

rounds, size = ARGV.map(&:to_i)
live = Array.new(size || 50_000)
GC.start
before = counts
rounds.times { |round| live[round % live.size] = { id: round, name: "item #{round}", tags: [round, round.to_s] } }
GC.start
after = counts
GC.disable
puts JSON.generate(before:, after:, page_bytes: GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE])
