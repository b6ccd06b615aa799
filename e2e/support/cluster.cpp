#include "e2e/support/cluster.h"

#include <cctype>
#include <cstdio>
#include <optional>

namespace berth::e2e {
namespace {

std::string Setting(const std::string& name) {
  for (const std::string& line : Split(ReadFile(StateFolder() + "/settings"), '\n')) {
    if (line.starts_with(name + "=")) return line.substr(name.size() + 1);
  }
  throw Failure("the cluster has no setting " + name);
}

// The last field may itself contain the separator.
std::vector<Record> ParseTable(const std::string& table, const Words& fields) {
  std::vector<Record> records;
  for (std::string line : Split(table, '\n')) {
    Record& record = records.emplace_back();
    for (const std::string& field : fields) {
      const size_t end = field == fields.back() ? std::string::npos : line.find('|');
      record.Add(field, line.substr(0, end));
      line.erase(0, end == std::string::npos ? end : end + 1);
    }
  }
  return records;
}

// Key=Value pairs, where a value runs on over spaces until the next key.
Record ParsePairs(const std::string& text) {
  Record record;
  for (const std::string& line : Split(text, '\n')) {
    std::string key;
    std::string value;
    for (const std::string& word : Split(line, ' ')) {
      const size_t equals = word.find('=');
      if (equals != std::string::npos && std::isupper(static_cast<unsigned char>(word[0])) != 0) {
        record.Add(key, value);
        key = word.substr(0, equals);
        value = word.substr(equals + 1);
      } else if (!word.empty()) {
        value += " " + word;
      }
    }
    record.Add(key, value);
  }
  return record;
}

Record AwaitState(const std::string& id, const std::string& field, const std::string& state,
                  const std::function<Record()>& read) {
  Record job;
  Await("job " + id + " to be " + state, [&] {
    job = read();
    if (!job[field].starts_with(state)) throw Failure("it is '" + job[field] + "'");
    return true;
  });
  return job;
}

}  // namespace

const std::string& StateFolder() {
  static const std::string folder = Exec({"printenv", "BERTH_STATE"});
  return folder;
}

std::string SharedFolder() { return StateFolder() + "/shared"; }

bool HasGuard() { return Setting("GUARD") == "1"; }

std::string SlurmRelease() { return Setting("SLURM_RELEASE"); }

std::string NodeGpus() { return Setting("NODE_GPUS"); }

std::string ReadSlurmConf() { return ReadFile(StateFolder() + "/slurm/slurm.conf"); }

void ReplaceSlurmConf(const std::string& content) {
  const std::string path = StateFolder() + "/slurm/slurm.conf";
  WriteFile(path + ".new", content);
  if (std::rename((path + ".new").c_str(), path.c_str()) != 0) {
    throw Failure("cannot replace " + path);
  }
}

double Metric(const std::string& prefix, int port) {
  const std::string url = "http://127.0.0.1:" + std::to_string(port) + "/metrics";
  std::optional<double> sum;
  for (const std::string& line : Split(Exec({"curl", "-fsS", "--max-time", "30", url}), '\n')) {
    if (!line.starts_with(prefix) || line.size() == prefix.size()) continue;
    const char next = line[prefix.size()];
    if (Contains(prefix, "{") || next == ' ' || next == '{') {
      sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
  }
  if (!sum) throw Failure(url + " has no series " + prefix);
  return *sum;
}

std::string Record::operator[](const std::string& field) const {
  const auto found = fields_.find(field);
  return found == fields_.end() ? "" : found->second;
}

std::vector<Record> Queue() {
  return ParseTable(
      Exec({"squeue", "--all", "--noheader", "--format=%i|%j|%T|%r|%N|%U|%P|%k"}),
      {"JobID", "Name", "State", "Reason", "NodeList", "UserID", "Partition", "Comment"});
}

Record ShowJob(const std::string& id) {
  // Without an id, scontrol would show every job.
  if (id.empty()) throw Failure("the job id is empty");
  return ParsePairs(Exec({"scontrol", "show", "job", id}));
}

Record ShowNode(const std::string& name) {
  return ParsePairs(Exec({"scontrol", "show", "node", name}));
}

std::vector<Record> Sacct(const Words& options) {
  const std::string fields =
      "JobID,JobName,Partition,Account,UID,GID,QOS,WCKey,AllocCPUS,ReqMem,AllocTRES,State,"
      "ExitCode,NodeList,Submit,Start,End,Comment";
  const Words command = {"sacct",
                         "--allusers",
                         "--allocations",
                         "--noheader",
                         "--parsable2",
                         "--starttime=now-1days",
                         "--format=" + fields};
  return ParseTable(Exec(Concat(command, options)), Split(fields, ','));
}

Record AwaitSacct(const std::string& id, const std::string& state) {
  return AwaitState(id, "State", state, [&] {
    const std::vector<Record> jobs = Sacct({"--jobs=" + id});
    // A short job's end reaches the database before its start, which has most of the fields.
    return jobs.empty() || jobs.back()["Partition"].empty() ? Record() : jobs.back();
  });
}

Record AwaitJobState(const std::string& id, const std::string& state) {
  return AwaitState(id, "JobState", state, [&] { return ShowJob(id); });
}

std::string Sbatch(const Words& options, const std::string& script, int uid) {
  const Words command = {"--user",       std::to_string(uid),  "sbatch",      "--parsable",
                         "--chdir=/tmp", "--output=/dev/null", "--no-requeue"};
  return Exec(Concat(command, options), "#!/bin/bash\n" + script + "\n");
}

}  // namespace berth::e2e
