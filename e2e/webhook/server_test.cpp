#include <future>

#include "e2e/webhook/fixture.h"

namespace berth::e2e {
namespace {

using Server = WebhookTest;

std::string Pki(const std::string& file) { return StateFolder() + "/pki/" + file; }

// The body, then the status.
std::string Post(const std::string& body, const Words& options = {}) {
  return TryExec(Concat({"curl", "--silent", "--cacert", Pki("ca.crt"), "--write-out",
                         " %{http_code}", "--header", "Content-Type: application/json",
                         "--data-binary", "@-", "https://127.0.0.1:9443/mutate"},
                        options),
                 body)
      .out;
}

std::string Handshake() {
  return Exec({"openssl", "s_client", "-connect", "127.0.0.1:9443", "-CAfile", Pki("ca.crt"),
               "-verify_return_error"});
}

TEST_F(Server, ReloadsItsConfigurationAndKeepsTheLastGoodOne) {
  const std::string path = StateFolder() + "/berth/added.yaml";
  const std::string original = ReadFile(path);
  const Pod pod = Ordinary().Label(kProfile, "late");
  const auto knows_late = [&] { return DryRun(pod.Json()).status == 0; };
  Defer([=, this] {
    WriteFile(path, original);
    Await("the original configuration", [&] { return DryRun(pod.Json()).status != 0; });
  });
  EXPECT_FALSE(knows_late());

  // As an editor on Windows leaves it. The other profiles stay, as the scheduler reads it too.
  std::string edited = "\xef\xbb\xbf";
  for (const std::string& line : Split(original + "  late:\n    tags: one, two\n", '\n'))
    edited += line + "\r\n";
  WriteFile(path, edited);
  Await("the new profile", knows_late);

  WriteFile(path, "profileConfig:\n  late:\n    tagz: [three]\n");
  Await("the refusal", [] { return Metric("berth_webhook_config_valid", kWebhookMetrics) == 0; });
  EXPECT_EQ(Admit(pod).object.Label("two"), "true");
  EXPECT_THAT(Dev({"logs", "webhook"}), HasSubstr("added.yaml:3"));
}

TEST_F(Server, ReloadsItsCertificateAndKeepsTheLastGoodOne) {
  const std::string certificate = Pki("webhook-server.crt");
  Exec({"openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-subj",
        "/CN=renewed-" + Namespace(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-CA",
        Pki("ca.crt"),
        "-CAkey",
        Pki("ca.key"),
        "-keyout",
        Pki("webhook-server.key"),
        "-out",
        certificate});
  const auto serves_renewed = [&] { return Contains(Handshake(), "renewed-" + Namespace()); };
  Await("the new certificate", serves_renewed);

  Defer([certificate, good = ReadFile(certificate)] { WriteFile(certificate, good); });
  WriteFile(certificate, "not a certificate");
  Consistently("the last good certificate", serves_renewed, std::chrono::seconds(3));
  EXPECT_THAT(Refusal(Pod("p").Grace(99)), HasSubstr("is 99"));
}

TEST_F(Server, RefusesWhatExceedsItsLimitsAndCarriesOn) {
  // -quiet keeps the connection open, so only the server can end it.
  Process slow(InCluster({"openssl", "s_client", "-quiet", "-connect", "127.0.0.1:9443"}),
               "POST /mutate HTTP/1.1\r\nHost: webhook\r\nContent-Length: 100\r\n\r\n{");
  const std::string malformed =
      R"(berth_webhook_requests_total{outcome="malformed",phase="mutate"})";
  const double before = Metric(malformed, kWebhookMetrics);

  using ::testing::EndsWith;
  EXPECT_THAT(Post(std::string((8 << 20) + 1, ' ')), EndsWith(" 413"));
  EXPECT_THAT(Post("{}", {"--header", "X-Padding: " + std::string(9000, 'x')}), EndsWith(" 431"));
  EXPECT_THAT(Post(std::string(100'000, '[')), AllOf(HasSubstr("200 levels"), EndsWith(" 400")));
  EXPECT_THAT(Post("{}"), AllOf(HasSubstr("admission.k8s.io/v1"), EndsWith(" 400")));
  EXPECT_THAT(Post("", {"--request", "PUT"}), EndsWith(" 405"));
  EXPECT_EQ(Metric(malformed, kWebhookMetrics), before + 2);

  EXPECT_THAT(Refusal(Pod("p").Grace(99)), HasSubstr("is 99"));
  EXPECT_THAT(slow.Wait(std::chrono::seconds(60)).out, HasSubstr("408"));
  EXPECT_EQ(Exec({"curl", "--silent", "http://127.0.0.1:8082/healthz"}), "ok");
  EXPECT_EQ(Stop("webhook"), 0);
}

TEST_F(Server, ChecksAConfigurationAndWillNotStartOnABadOne) {
  const std::string good = TempFile("partitionAllowlist: a, b\n");
  EXPECT_THAT(Exec({"berth-webhook", "--check-config", good}),
              AllOf(HasSubstr("partitionAllowlist: [a, b]"), HasSubstr("terminationOffset: 5s")));

  const std::string bad = TempFile("scheduler:\n  pollIntervall: 2s\n");
  for (const char* flag : {"--check-config", "--config"}) {
    const Output output = TryExec({"berth-webhook", flag, bad});
    EXPECT_EQ(output.status, 1);
    EXPECT_THAT(output.err, AllOf(HasSubstr(bad + ":2:"), HasSubstr("\"pollInterval\"")));
  }
}

TEST_F(Server, StaysWithinTheChartsMemoryLimitOnTheLargestRequests) {
  const auto review = [](std::size_t containers) {
    std::string body =
        R"({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "u",
      "kind": {"kind": "Pod"}, "operation": "CREATE", "object": {"spec": {"schedulerName": "slurm-scheduler", "containers": [{})";
    for (std::size_t i = 1; i < containers; ++i) body += ",{}";
    body += R"(]}, "status": {"message": ")";
    return body + std::string((8 << 20) - body.size() - 5, 'x') + "\"}}}}";
  };
  EXPECT_THAT(Post(review(2'000'000)), HasSubstr("more than 200000 values"));
  const std::string largest = review(99'000);
  std::vector<std::future<std::string>> answers;
  for (int i = 0; i < 8; ++i)
    answers.push_back(std::async(std::launch::async, [&] { return Post(largest); }));
  for (auto& answer : answers) EXPECT_THAT(answer.get(), testing::ContainsRegex(" (200|408|503)$"));

  const std::string status =
      ReadFile("/proc/" + Split(ReadFile(StateFolder() + "/run/webhook.pid"), ' ')[0] + "/status");
  ASSERT_THAT(status, HasSubstr("berth-webhook"));
  EXPECT_LT(std::stol(status.substr(status.find("VmHWM:") + 6)), 1 << 20);
}

}  // namespace
}  // namespace berth::e2e
