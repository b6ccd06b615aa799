#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/job.h"
#include "bridge/protocol/hold_proof.h"
#include "bridge/protocol/mark.h"

// A loan is a user's own job while sandboxes run inside it. Berth never ends such a job. It only
// marks it, so that the guard holds its nodes, and takes the marks off again.
namespace berth {

bool IsLoan(const WorkloadKey& key);
// Each run of a job has its own.
WorkloadKey LoanKeyOf(const Job& job);

// The job with both marks. An Epilog is told the comment, so that one has all that the guard needs.
// The one in AdminComment shows the guard that it was not the user who wrote that. Marks that are
// right already stay as they are.
Adjustment WithLoanMarks(const Job& job, const JobMark& mark, Seconds patience,
                         const HoldKey& hold_key, std::string_view occasion);
Adjustment WithoutLoanMarks(const Job& job);
// Whether the adjustment would leave the job's comments as they are.
bool HasCommentsOf(const Job& job, const Adjustment& adjustment);

}  // namespace berth
