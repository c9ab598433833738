/* SPDX-License-Identifier: MIT */

/* The rules of permissions, as functions of text and of addresses. Nothing here opens a connection. */

#include "bridge/http/engine/ferry-http-url-parser-private.h"
#include "bridge/http/format/ferry-http-address-private.h"
#include "plugins/sandbox/ferry-permissions-private.h"
#include "tests/support/harness.h"

static void
assert_addresses (const char *list,
                  gboolean are_public)
{
  g_auto (GStrv) texts = g_strsplit (list, " ", -1);

  for (char **text = texts; *text != NULL; text++)
    {
      g_autoptr (GInetAddress) address = g_inet_address_new_from_string (*text);

      if (ferry_http_address_is_public (g_inet_address_to_bytes (address), g_inet_address_get_native_size (address)) != are_public)
        fail_msg ("%s", *text);
    }
}

static void
only_the_internets_addresses_are_public (void **state)
{
  assert_addresses ("0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.255 169.254.0.0 "
                    "169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.0.0 192.168.255.255 198.18.0.0 "
                    "198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 "
                    ":: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::192.168.0.1 64:ff9b:1::1 100::1 2001::1 2001:1ff::1 "
                    "2001:db8::1 2002:7f00:1:: 2002:c0a8:1:: 3fff::1 fc00::1 fd00::1 fe80::1 fec0::1 ff02::1",
                    FALSE);
  assert_addresses ("1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0 "
                    "172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 "
                    "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2001:200::1 2002:b00:1:: 2a00::1 3ffe::1",
                    TRUE);
}

static FerryManifest *
parse (const char *lines)
{
  g_autofree char *text = g_strconcat ("\xef\xbb\xbf[Plugin]\r\nModule=p\r\n", lines, NULL);

  return ferry_manifest_parse (text, strlen (text), NULL);
}

static void
a_manifest_gives_permissions_in_one_spelling (void **state)
{
  g_autoptr (FerryManifest) manifest = parse ("Depends=base\r\n[Permissions]\r\n"
                                              "Network=HTTPS://API.Example.org:443/; wss://api.example.org;https://*.example.net;ws://*:81;http://bücher.test;https://*;\r\n"
                                              "Read=xdg-music;xdg-pictures/Cats/;~/My Notes;/srv\r\nHooks=log\r\n");
  g_auto (GStrv) permissions = ferry_permissions_parse (manifest, NULL);
  g_autoptr (GString) text = g_string_new (NULL);

  for (char **permission = permissions; *permission != NULL; permission++)
    {
      g_autofree char *words = ferry_permission_describe (*permission);

      g_string_append_printf (text, "%s | %s\n", *permission, words);
    }

  assert_string_equal (text->str, "Network=https://api.example.org | Connect to api.example.org\n"
                                  "Network=https://*.example.net | Connect to any site below example.net\n"
                                  "Network=http://*:81 | Connect to any site on the internet, on port 81, without encryption\n"
                                  "Network=http://xn--bcher-kva.test | Connect to xn--bcher-kva.test, without encryption\n"
                                  "Network=https://* | Connect to any site on the internet\n"
                                  "Read=xdg-music | Read everything in your Music folder\n"
                                  "Read=xdg-pictures/Cats | Read everything in “Cats” in your Pictures folder\n"
                                  "Read=~/My Notes | Read everything in “My Notes” in your home folder\n"
                                  "Read=/srv | Read everything in “/srv”\n"
                                  "Hooks=log | Use the app's “log” function\n"
                                  "Depends=base | Use the plugin “base”\n");
}

static void
a_malformed_permission_is_an_error (void **state)
{
  static const char *const lines[] = {
    "Network=example.org", "Network=ftp://example.org", "Network=https://example.org/api", "Network=https://user@example.org",
    "Network=https://", "Network=https://a.*.org", "Network=https://*example.org", "Network=https://%2a.example.org",
    "Network=https://example.org:99999", "Network=https://a.org,https://b.org", "Network=https://\uff0a.example.org",
    "Read=Music", "Read=xdg-musical", "Read=xdg-music/../.ssh", "Read=~root", "Read=/srv/..", "Hooks=lo\xe2\x80\x8bg", "network=https://example.org"
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++)
    {
      g_autofree char *group = g_strconcat ("[Permissions]\n", lines[i], NULL);
      g_autoptr (FerryManifest) manifest = parse (group);
      g_autoptr (GError) error = NULL;
      g_auto (GStrv) permissions = ferry_permissions_parse (manifest, &error);

      if (permissions != NULL)
        fail_msg ("%s gave %s", lines[i], permissions[0]);
      assert_error (error, FERRY_PLUGIN_ERROR, FERRY_PLUGIN_ERROR_BAD_MANIFEST);
      assert_null (ferry_permission_describe (lines[i]));
    }
}

static void
an_origin_must_be_covered (void **state)
{
  enum
  {
    REFUSED,
    IF_PUBLIC,
    ANYWHERE
  };
  static const struct
  {
    const char *url;
    int verdict;
  } cases[] = {
    { "https://API.example.org:443/x", IF_PUBLIC },
    { "http://api.example.org/", REFUSED },
    { "https://api.example.org:444/", REFUSED },
    { "https://api.example.org.evil.test/", REFUSED },
    { "https://api.example.org@evil.test/", REFUSED },
    { "https://evil.test/#.example.net", REFUSED },
    { "https://a.b.example.net/", IF_PUBLIC },
    { "https://example.net/", REFUSED },
    { "https://evilexample.net/", REFUSED },
    { "https://a.example.net:8443/", REFUSED },
    { "http://anything.test:81/", IF_PUBLIC },
    { "http://anything.test:8181/", REFUSED },
    { "http://11.0.0.1:81/", ANYWHERE },
    { "http://[2a00::1]:81/", ANYWHERE },
    { "http://127.0.0.1:81/", REFUSED },
    { "http://0x7f.1:81/", REFUSED },
    { "http://[::ffff:7f00:1]:81/", REFUSED },
    { "http://localhost:81/", REFUSED },
    { "http://localhost:82/", ANYWHERE },
    { "http://127.0.0.1:82/", REFUSED },
    { "http://192.168.0.2/", ANYWHERE },
    { "http://sub.localhost:83/", IF_PUBLIC },
  };
  g_autoptr (FerryManifest) manifest = parse ("[Permissions]\nNetwork=https://api.example.org;https://*.example.net;http://*:81;"
                                              "http://localhost:82;http://192.168.0.2;http://sub.localhost:83");
  g_auto (GStrv) asked = ferry_permissions_parse (manifest, NULL);
  FerryGrant *grant = ferry_grant_new (manifest, (const char *const *) asked, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      gboolean is_public_only;
      FerryHttpUrl url;

      assert_true (ferry_http_url_init (&url, cases[i].url, NULL));
      if ((!ferry_grant_check_origin (grant, &url, &is_public_only, NULL) ? REFUSED : is_public_only ? IF_PUBLIC
                                                                                                     : ANYWHERE) != cases[i].verdict)
        fail_msg ("%s", cases[i].url);
      ferry_http_url_clear (&url);
    }

  ferry_grant_free (grant);
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (only_the_internets_addresses_are_public),
    TEST (a_manifest_gives_permissions_in_one_spelling),
    TEST (a_malformed_permission_is_an_error),
    TEST (an_origin_must_be_covered),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
