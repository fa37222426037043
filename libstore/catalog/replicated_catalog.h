#pragma once

#include "libstore/catalog/catalog.h"

namespace stele {

// A catalog whose commits first copy the data files that they add to other machines.
class ReplicatedCatalog : public Catalog {
 public:
  // Copies those that `preview` adds now, so that the commit need not do it under its locks.
  // REQUIRES: the files are durable.
  virtual void CopyFilesEarly(const CatalogEdit& preview) = 0;
};

}  // namespace stele
