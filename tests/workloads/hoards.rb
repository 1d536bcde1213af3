# Holds sessions in a constant and orders in an object, and dumps its heap: hoards.rb SESSIONS ORDERS FILE
require 'objspace'

class Session
  def initialize(number)
    @token = "hunter2-#{number}"
    @cart = 'x' * 1000
  end
end

class Order < Session; end

class Ledger
  def initialize
    @title = 'ledger'
    @orders = []
  end

  def add(order) = @orders << order
end

module Shop
  SESSIONS = {}
end

$ledger = Ledger.new
Integer(ARGV[0]).times { |number| Shop::SESSIONS[number] = Session.new(number) }
Integer(ARGV[1]).times { |number| $ledger.add(Order.new(number)) }
GC.start
File.open(ARGV[2], 'w') { |file| ObjectSpace.dump_all(output: file) }
puts ObjectSpace.memsize_of_all(Order)
