#include "libexec/session/session.h"

#include <functional>
#include <optional>
#include <utility>
#include <variant>

#include "libexec/expr/statement_clock.h"
#include "libexec/plan/binder/hints.h"
#include "libexec/session/explain.h"
#include "libexec/session/planning.h"
#include "libexec/session/setting_hints.h"
#include "libexec/session/settings.h"
#include "libexec/session/statement_host.h"
#include "libexec/sql/parser.h"
#include "libstore/base/cancellation.h"
#include "libstore/compaction/compactor.h"

namespace stele {

namespace {

StatementResult ExecuteStatement(const ast::Statement& statement, const StatementContext& context) {
  return std::visit([&](const auto& body) { return Execute(body, context); }, statement.body);
}

class UnusedResults final : public ResultWriter {
 public:
  void Begin(const std::vector<ResultColumn>& /*columns*/) override {}
  void Write(const Batch& /*rows*/) override {}
  void End() override {}
};

}  // namespace

struct Session::State {
  std::shared_ptr<Store> store;
  BindContext scope;
  SessionTransaction transaction;

  using Action = std::function<StatementResult(const ast::Statement&, const StatementContext&)>;
  // Parses the statement, hands it to `act`, and gives any error its place.
  StatementResult Run(const StatementText& statement, ResultWriter& results, const Action& act,
                      const StatementHost& host = {});
};

Session::Session(std::shared_ptr<Store> store) : state_(std::make_unique<State>()) {
  state_->scope = NewScope(store);
  state_->store = std::move(store);
  state_->scope.snapshot = [state = state_.get()] {
    Transaction* const open = state->transaction.get();
    return open != nullptr ? open->ReadOwnWrites() : state->store->Read();
  };
}

Session::~Session() = default;

void Session::SetParameter(const std::string& name, std::string value) {
  state_->scope.parameters[name] = std::move(value);
}

const std::string& Session::database() const { return state_->scope.database; }

bool Session::in_transaction() const { return state_->transaction.is_open(); }

void Session::Finish() { state_->transaction.RequireEnded(); }

StatementResult Session::Run(const StatementText& statement, ResultWriter& results) {
  StatementHost none;
  return Run(statement, results, none);
}

BindContext& Session::scope() { return state_->scope; }

SessionTransaction& Session::transaction() { return state_->transaction; }

StatementResult Session::Run(const StatementText& statement, ResultWriter& results,
                             StatementHost& host) {
  try {
    StatementResult result = state_->Run(statement, results, ExecuteStatement, host);
    if (result.returned_rows) return result;  // Other sessions' writes are theirs to compact.
    if (auto warning = CompactAfterWrites(*state_->store)) result.warnings.push_back(*warning);
    return result;
  } catch (...) {
    if (!host.spares_transaction) state_->transaction.Abort();
    throw;
  }
}

std::unique_ptr<PlanDescription> Session::Explain(const StatementText& statement,
                                                  const ExplainOptions& options) {
  std::unique_ptr<PlanDescription> description;
  UnusedResults results;
  state_->Run(statement, results, [&](const ast::Statement& parsed, const auto& context) {
    if (std::holds_alternative<ast::Set>(parsed.body) ||
        std::holds_alternative<ast::Use>(parsed.body)) {
      return ExecuteStatement(parsed, context);
    }
    description = std::make_unique<PlanDescription>(DescribeStatement(parsed, context, options));
    return StatementResult{};
  });
  return description;
}

StatementResult Session::State::Run(const StatementText& statement, ResultWriter& results,
                                    const Action& act, const StatementHost& host) {
  ThrowIfCancelled();
  scope.now_micros = StatementClock::Now();
  std::vector<std::string> hint_warnings;
  std::optional<BindContext> hinted = HintedScope(statement, scope, hint_warnings);
  BindContext& own = hinted ? *hinted : scope;
  ParseOptions options = ParseOptionsOf(own.variables);
  options.placeholders = host.placeholders;
  ast::Statement parsed = Parse(statement, options);
  const StatementContext context{statement, *store, own, results, transaction, hint_warnings};
  try {
    std::optional<StatementResult> hosted;
    if (host.intercept) hosted = host.intercept(parsed, context);
    if (!hosted) transaction.Admit(statement, parsed);
    StatementResult result = hosted ? *std::move(hosted) : act(parsed, context);
    result.warnings.insert(result.warnings.end(), context.warnings.begin(), context.warnings.end());
    RemoveRepeats(result.warnings);
    return result;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(statement.source + ':')) throw;
    FailAt(statement, parsed.offset, error.code(), error.what());
  }
}

}  // namespace stele
