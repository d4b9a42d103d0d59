// The profile of the Firefox that tests drive. Marionette itself turns off updates and telemetry.
user_pref("marionette.port", 0); // any free one, on loopback
user_pref("network.dns.disabled", true); // no name is looked up, so no service is reached
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("app.shield.optoutstudies.enabled", false);
user_pref("nimbus.rollouts.enabled", false);
user_pref("devtools.console.stdout.content", true);
user_pref("dom.ipc.processPrelaunch.enabled", false);
