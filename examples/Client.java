// Posts the business survey with nothing but the JDK, 11 or later: java examples/Client.java [URL]

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;

public class Client {
    public static void main(String[] arguments) throws Exception {
        var url = arguments.length > 0 ? arguments[0] : "http://localhost:8000";
        var request = HttpRequest.newBuilder(URI.create(url + "/robust-total?format=csv&table=domains"))
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofFile(Path.of("examples/business_survey.json")))
            .build();
        var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) throw new IllegalStateException(reply.body());
        System.out.print(reply.body());
    }
}
