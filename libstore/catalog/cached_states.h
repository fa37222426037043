#pragma once

#include <memory>

#include "libstore/catalog/catalog.h"

// Spare a long-running process from reading the same records for each statement.
namespace stele {

// The same version, which keeps the answers to small reads.
std::shared_ptr<const CatalogState> Remembering(std::shared_ptr<const CatalogState> state);

// The version that `edit` makes of `state`, held in memory on top of it. Null if `state` is null,
// or so much has changed that the version is better opened afresh.
std::shared_ptr<const CatalogState> Amended(const std::shared_ptr<const CatalogState>& state,
                                            const CatalogEdit& edit);

}  // namespace stele
