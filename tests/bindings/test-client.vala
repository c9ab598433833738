// SPDX-License-Identifier: MIT

// A client's settings, threads, sign-in, cache and WebSockets, from Vala.

async void
check (string site, string folder) throws Error {
    var client = new Ferry.HttpClient (null) { user_agent = "Notes/1.0", cache_directory = folder };
    var request = new Ferry.HttpRequest ("GET", site + "/private");

    var refusal = new Thread<string> ("sender", () => {
        try {
            client.send (request, null);
            return "It succeeded";
        } catch (Error error) {
            return Ferry.HttpError.get_response (error).get_status ().to_string ();
        }
    });
    assert (refusal.join () == "401");

    var visit = new Ferry.HttpRequest ("GET", site + "/visit") { retries = 1 };
    yield client.send_async (visit, null);
    assert ((yield client.send_async (visit, null)).get_source () == CACHE);

    var sign_in = new Ferry.HttpSignIn ("ada");
    sign_in.add_origin (site);
    sign_in.needs_token.connect (asked => asked.set_token ("fresh"));
    client.add_sign_in (sign_in);
    var text = (yield client.send_async (request, null)).dup_text ();
    assert (text == "Notes/1.0");

    var socket = yield client.connect_web_socket_async (new Ferry.HttpRequest ("GET", site + "/echo"), null);
    yield socket.send_async (TEXT, new Bytes ("ahoy".data), null);
    var message = yield socket.receive_async (null, null);
    assert (message.compare (new Bytes ("ahoy".data)) == 0);
    socket.close (Ferry.WebSocketCloseCode.NORMAL, null);
}

async int
main (string[] args) {
    try {
        yield check (args[1], args[2]);
        return 0;
    } catch (Error error) {
        printerr ("%s\n", error.message);
        return 1;
    }
}
