// Who may use a plan file after somebody else has saved it.
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <string>

#include "support/child_process.hpp"
#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

constexpr uid_t kOwner = 61001;
constexpr uid_t kMember = 61002;
constexpr gid_t kTeam = 61003;

class Access : public FileTest {
 protected:
  /// Saves three entries.
  void SetUp() override {
    FileTest::SetUp();
    script().offer({exact()});
    rival_script().offer({});
    Context context = open();
    for (const std::int64_t m : {1, 2, 3}) call(context, {.m = m});
    const mode_t previous = umask(077);
    context.save(file);
    umask(previous);
  }

  static struct stat status_of(const std::string& path) {
    struct stat status{};
    EXPECT_EQ(stat(path.c_str(), &status), 0);
    return status;
  }

  /// Rewrites the file without its first entry.
  bool rewrite() const {
    const std::string first = list_plan_file(file).entries.at(0).line;
    return prune_plan_file(file, [&](const PlanInfo& entry) { return entry.line == first; }) == 1;
  }

  bool rewrites_as(uid_t user) const {
    return test::outcome_in_child([&] {
             umask(077);
             const bool became =
                 setgroups(1, &kTeam) == 0 && setgid(user) == 0 && setuid(user) == 0;
             return became && rewrite() ? 0 : 1;
           }) == 0;
  }
};

TEST_F(Access, APrivateUmaskLeavesTheLockFileOpenToOthers) {
  EXPECT_EQ(status_of(file).st_mode & 0777U, 0600U);
  EXPECT_EQ(status_of(file.string() + ".lock").st_mode & 0777U, 0644U);
}

TEST_F(Access, OwnerAndGroupStayAsFarAsTheWriterCanKeepThem) {
  if (chown(file.c_str(), kOwner, kTeam) != 0) GTEST_SKIP() << "only root can act as other users";
  ASSERT_EQ(chmod(file.c_str(), 0660), 0);
  ASSERT_EQ(chown(folder.c_str(), kOwner, kTeam), 0);
  ASSERT_EQ(chmod(folder.c_str(), 0770), 0);
  ASSERT_TRUE(rewrite());
  EXPECT_EQ(status_of(file).st_uid, kOwner);
  for (const uid_t user : {kMember, kOwner}) {
    EXPECT_TRUE(rewrites_as(user)) << user;
    EXPECT_EQ(status_of(file).st_gid, kTeam);
    EXPECT_EQ(status_of(file).st_mode & 0777U, 0660U);
  }
}

TEST_F(Access, AnAclStays) {
  constexpr const char* kName = "system.posix_acl_access";
  constexpr auto kNobody = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
  const struct {
    posix_acl_xattr_header header{POSIX_ACL_XATTR_VERSION};
    std::array<posix_acl_xattr_entry, 5> entries{{{ACL_USER_OBJ, 6, kNobody},
                                                  {ACL_USER, 6, getuid()},
                                                  {ACL_GROUP_OBJ, 0, kNobody},
                                                  {ACL_MASK, 6, kNobody},
                                                  {ACL_OTHER, 0, kNobody}}};
  } acl;
  if (setxattr(file.c_str(), kName, &acl, sizeof acl, 0) != 0) GTEST_SKIP() << "no ACLs here";
  ASSERT_TRUE(rewrite());
  Bytes kept(sizeof acl);
  ASSERT_EQ(getxattr(file.c_str(), kName, kept.data(), kept.size()), sizeof acl);
  EXPECT_TRUE(std::ranges::equal(kept, std::as_bytes(std::span(&acl, 1))));
}

}  // namespace
}  // namespace hotplan::mock
