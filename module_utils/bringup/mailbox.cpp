#include "bringup/mailbox.h"

#include <filesystem>
#include <fstream>

#include "system/error.h"
#include "system/files.h"

namespace ibkit::bringup {

void Mailbox::clear() const {
    std::filesystem::remove_all(folder_);
    for (const char* kind : {"hosts", "loops", "orders", "replies"})
        std::filesystem::create_directories(cat(folder_, "/", kind));
}

Json Mailbox::read(const std::string& name) const {
    const auto text = Files(folder_).read("/" + name);
    return text ? parse_json(*text, name) : Json();
}

// Not Files::replace, whose flush to the disk each host would pay for at each step.
void Mailbox::write(const std::string& name, const Json& content) const {
    const std::string path = cat(folder_, "/", name);
    std::filesystem::remove(path);  // ext4 flushes a file that is overwritten in place
    if (!(std::ofstream(path) << to_text(content)).flush()) throw_errno("write", path);
}

std::string Mailbox::file_of(const std::string& kind, const std::string& host) {
    std::string name;
    for (const char letter : host) name += letter == '%' ? "%25" : letter == '/' ? "%2f" : std::string(1, letter);
    return cat(kind, "/", name, ".json");
}

void Mailbox::send(const std::string& host, const Order& order) const {
    Json tasks = Json::object();
    for (const auto& [task, visit] : order) {
        tasks[task] = {{"calls", Json::array()}, {"variables", visit.variables}};
        if (!visit.progress.empty()) tasks[task]["progress"] = visit.progress;
        for (const Call& call : visit.calls) {
            tasks[task]["calls"].push_back(
                {{"label", call.label}, {"options", call.options}, {"from_variables", call.from_variables}});
        }
    }
    write(file_of("orders", host), tasks);
}

Replies Mailbox::take_replies(const std::string& host) const {
    Replies replies;
    for (const auto& line : lines(Files(folder_).read("/" + file_of("replies", host)).value_or(""))) {
        Json reply = parse_json(line, cat("The reply of ", host));
        if (reply.contains("variables")) replies.variables = std::move(reply["variables"]);
        if (reply.contains("results")) replies.by_task[reply.at("task")] = {std::move(reply["results"])};
        if (reply.contains("failure") && !replies.failure) replies.failure = ModuleResult{std::move(reply["failure"])};
    }
    for (const char* kind : {"orders", "replies"}) std::filesystem::remove(cat(folder_, "/", file_of(kind, host)));
    return replies;
}

}  // namespace ibkit::bringup
