# Programs with one planted problem each. usage: ills.rb FINDING [control]
finding, control = ARGV

def flush(table)
  table.rotate!
  GC.start # the line of explicit-gc
end

# Integers take no slots, so a table of them leaves the heap small. Yet a minor cycle reads all of it again, once a new
# object has been stored in it.
case finding
when "small-heap"
  table = Array.new(control ? 10 : 2_000_000, 0)
  1_500_000.times { |number| table[0] = [number] }
when "direct-memory"
  table = Array.new(4_000_000, 0)
  4000.times { table[0] = String.new(capacity: control ? 100 : 1 << 20) }
when "explicit-gc"
  GC.disable
  table = Array.new(200_000) { |number| [number] }
  20.times { control ? table.rotate! : flush(table) }
when "malloc-retention"
  # To free a large block makes malloc take blocks of that size from its arenas, where each caption pins an image.
  ("x" * (4 << 20)).clear
  images, captions = Array.new(300) { ["x" * (control ? 100 : 512 << 10), "y" * 60_000] }.transpose
  images.each(&:clear)
  sleep 4.5
  puts captions.size
end
