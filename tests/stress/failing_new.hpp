#pragma once

namespace hotplan::stress {

/// While it lives, one `operator new` of this thread fails: the first after `spared` others.
class FailingNew {
 public:
  explicit FailingNew(int spared);
  FailingNew(const FailingNew&) = delete;
  FailingNew& operator=(const FailingNew&) = delete;
  ~FailingNew();
};

}  // namespace hotplan::stress
