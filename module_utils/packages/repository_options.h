#pragma once

#include "options/ib_repo.h"
#include "packages/repository.h"

namespace ibkit::packages {

RepositorySettings read_repository_settings(const IbRepoOptions& options);

}  // namespace ibkit::packages
