# Does what each line of its input says, as the Service workload does.
$stdout.sync = true

# Every other child collects. All are alive at once.
def fork_children(count)
  hold, release = IO.pipe
  count.times do |number|
    fork do
      release.close
      GC.start(full_mark: false) if number.odd?
      exit!(hold.read.size)
    end
  end
  release.close
  puts "children ended with #{Process.waitall.map { |_, status| status.to_i }.uniq}"
end

puts "ready #{Process.pid}"
$stdin.each_line do |line|
  verb, number = line.split
  case verb
  when "allocate" then Array.new(5000 * number.to_i) { |each| [each] }
  when "gc" then GC.start
  when "fork" then fork_children(number.to_i)
  when "spawn" then system(RbConfig.ruby, "-e", "puts 6 * 7", in: File::NULL)
  when "exit" then exit(number.to_i)
  when "halt" then exit!(number.to_i)
  end
  puts "ok #{verb}"
end
