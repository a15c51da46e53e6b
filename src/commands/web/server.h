#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/play_session.h"

namespace rollick {

/// Serves the session's page on the loopback address until a signal asks for a stop. `port` is 0 for any that is free.
/// `records` are those that the page may choose among. `announce` gets the page's address once it can be opened.
void play_on_the_web(PlaySession& session, std::vector<GameRecord> records, int port,
                     const std::function<void(const std::string&)>& announce);

}  // namespace rollick
