// Scratch objects that are too large for a thread's stack, and wanted too often to allocate.
#pragma once

#include <utility>

namespace hotplan {

/// One of the thread's idle objects, as its last user left it, or else a new one.
template <class T>
class ThreadScratch {
 public:
  ThreadScratch() : node_(idle != nullptr ? std::exchange(idle, idle->next) : make_node()) {}
  ThreadScratch(const ThreadScratch&) = delete;
  ThreadScratch& operator=(const ThreadScratch&) = delete;
  ~ThreadScratch() {
    if (exited) {
      delete node_;
    } else {
      node_->next = std::exchange(idle, node_);
    }
  }

  T& operator*() const { return node_->value; }
  T* operator->() const { return &node_->value; }

 private:
  struct Node {
    Node* next;
    T value;
  };
  struct Owner {
    Owner() = default;
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() {
      exited = true;
      while (idle != nullptr) delete std::exchange(idle, idle->next);
    }
  };

  [[gnu::noinline]] static Node* make_node() {
    if (!exited) {
      thread_local const Owner owner;
    }
    return new Node;
  }

  // These two have no destructor, so a call from another thread_local's destructor can read them.
  static inline constinit thread_local Node* idle = nullptr;
  static inline constinit thread_local bool exited = false;

  Node* node_;
};

}  // namespace hotplan
