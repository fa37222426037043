#pragma once

#include <memory>

#include "libstore/table/transaction.h"

namespace stele {

class Database;

std::unique_ptr<Transaction> BeginTransaction(std::shared_ptr<Database> database);

}  // namespace stele
