-- sysbench's side of the server workload. Every look-up's answer is checked.

sysbench.cmdline.options = {
  work = {"lookups, prepared, inserts or mixed", "lookups"},
  rows = {"of the table accounts", 0},
  first_writer = {"tells this run's inserts from those of others", 0},
}

local connection, statement, parameter
local acknowledged = 0

local function random_key()
  return sysbench.rand.uniform(0, sysbench.opt.rows - 1)
end

local function code_of(key)
  return key * 7 % 1000003
end

local works = {}

function works.lookups()
  local key = random_key()
  local code = connection:query_row("SELECT code, status, balance FROM accounts WHERE id = " .. key)
  assert(tonumber(code) == code_of(key), "a look-up gives a wrong row")
end

-- sysbench can count a prepared statement's rows, but not read them.
function works.prepared()
  parameter:set(random_key())
  assert(statement:execute().nrows == 1, "a look-up gives no row")
end

function works.inserts()
  connection:query(string.format("INSERT INTO events VALUES (%d, %d, 'note %d')",
    sysbench.opt.first_writer + sysbench.tid, acknowledged + 1, acknowledged))
  acknowledged = acknowledged + 1
end

local function upsert()
  local key = random_key()
  connection:query(string.format("INSERT INTO accounts VALUES (%d, %d, 'changed', %d)",
    key, code_of(key), random_key()))
end

local function summary()
  local key = random_key()
  connection:query(string.format("SELECT status, count(*), sum(balance) FROM accounts " ..
    "WHERE id BETWEEN %d AND %d GROUP BY status", key, key + 10000))
end

local function reconnect()
  connection:disconnect()
  connection = sysbench.sql.driver():connect()
end

function works.mixed()
  local draw = sysbench.rand.uniform(1, 1000)
  local work = draw <= 880 and works.lookups or draw <= 930 and works.inserts
    or draw <= 980 and upsert or draw <= 999 and summary or reconnect
  work()
end

function thread_init()
  connection = sysbench.sql.driver():connect()
  if sysbench.opt.work ~= "prepared" then return end
  statement = connection:prepare("SELECT code, status, balance FROM accounts WHERE id = ?")
  parameter = statement:bind_create(sysbench.sql.type.BIGINT)
  statement:bind_param(parameter)
end

-- A failure ends only its own thread, so that each can tell what it had been promised.
function event()
  local succeeded, problem = pcall(works[sysbench.opt.work])
  if succeeded then return end
  io.write(string.format("failed: %s\n", type(problem) == "table" and problem.sql_errmsg or problem))
  return true
end

function thread_done()
  io.write(string.format("acknowledged: %d %d\n", sysbench.opt.first_writer + sysbench.tid, acknowledged))
end
