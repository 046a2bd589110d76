#pragma once

#include "bringup/job.h"

// How jobs talk. Each host keeps its own records, and the manager host those of the whole run. In AWX, what a host
// cannot keep travels in the workflow's artifacts.
namespace ibkit::bringup {

// Of a result of ib_record.
std::vector<Record> records_in(const ModuleResult& result);

// What the workflow's earlier jobs have handed on.
struct Handed {
    std::string run = {};
    size_t inventory_size = 0;
    std::string scan_guid = {};
    Strings maintenance = {};  // hosts, some of which only the first job's scan could tell
    std::vector<Record> failures = {};
};
Handed read_handed(Job& job);
Json hand_on(Job& job);

std::vector<Call> read_host_records();
void take_host_records(ClusterHost& host, const ModuleResults& results);
void name_run(Job& job);
// Decides which run the job is part of, and keeps the records that count for it.
void join_run(Job& job);

// The calls that bring a host's files up to date; none if they are.
std::vector<Call> store_on_host(Job& job, ClusterHost& host);
Call canary_note(const Canaries& awaited);
// Of the `records`, those that are this job's to keep; and what is known of the fabrics.
void store_on_manager(Job& job, std::vector<Record> records);
// Of the fabric, and of the hosts in the run.
std::vector<Record> all_records(Job& job);

// The call that stores these in place of all that a host has in that scope.
Call replace_records(const char* scope, const std::vector<Record>& records);

}  // namespace ibkit::bringup
