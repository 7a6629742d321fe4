import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.cloudevents.CloudEvent;
import io.cloudevents.SpecVersion;
import io.cloudevents.core.builder.CloudEventBuilder;
import io.cloudevents.http.HttpMessageFactory;
import io.cloudevents.jackson.JsonFormat;
import io.cloudevents.protobuf.ProtoCloudEventData;
import io.cloudevents.protobuf.ProtobufFormat;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;

/** A peer on the Java SDK. See ../doc.go. */
public class Peer {
    static final ObjectMapper JSON = new ObjectMapper();
    static final HttpClient CLIENT = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public static void main(String[] args) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", Peer::serve);
        server.start();
        System.out.println(server.getAddress().getPort());
    }

    static void serve(HttpExchange exchange) throws IOException {
        try {
            byte[] body = exchange.getRequestBody().readAllBytes();
            if (exchange.getRequestURI().getPath().equals("/send")) {
                send(JSON.readTree(body));
            } else {
                CloudEvent event = HttpMessageFactory.createReaderFromMultimap(exchange.getRequestHeaders(), body).toEvent();
                System.out.write(JSON.writeValueAsBytes(describe(event)));
                System.out.println();
            }
            exchange.sendResponseHeaders(204, -1);
        } catch (Exception error) {
            exchange.sendResponseHeaders(400, 0);
            exchange.getResponseBody().write(error.toString().getBytes(StandardCharsets.UTF_8));
        } finally {
            exchange.close();
        }
    }

    static ObjectNode describe(CloudEvent event) {
        ObjectNode description = JSON.createObjectNode();
        ObjectNode attributes = description.putObject("attributes");
        event.getAttributeNames().forEach(name -> attributes.put(name, event.getAttribute(name).toString()));
        event.getExtensionNames().forEach(name -> attributes.put(name, event.getExtension(name).toString()));
        if (event.getData() instanceof ProtoCloudEventData message) {
            return description.put("data", message.getAny().getValue().toByteArray());
        }
        return description.put("data", event.getData() == null ? new byte[0] : event.getData().toBytes());
    }

    static CloudEvent build(JsonNode description) throws IOException {
        ObjectNode attributes = (ObjectNode) description.get("attributes");
        CloudEventBuilder builder = CloudEventBuilder.fromSpecVersion(SpecVersion.parse(attributes.remove("specversion").asText()));
        attributes.fields().forEachRemaining(field -> builder.withContextAttribute(field.getKey(), field.getValue().asText()));
        return builder.withData(description.get("data").binaryValue()).build();
    }

    /** In the protobuf format the SDK wants a protobuf payload as a message, not as its bytes. */
    static CloudEvent withMessage(CloudEvent event) {
        if (!event.getDataContentType().equals("application/protobuf")) {
            return event;
        }
        ByteString bytes = ByteString.copyFrom(event.getData().toBytes());
        Any message = Any.newBuilder().setTypeUrl(event.getDataSchema().toString()).setValue(bytes).build();
        return CloudEventBuilder.from(event).withData(ProtoCloudEventData.wrap(message)).build();
    }

    static void send(JsonNode order) throws IOException, InterruptedException {
        for (JsonNode description : order.get("events")) {
            HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(order.get("target").asText()));
            var writer = HttpMessageFactory.createWriter(request::header, body -> request.POST(HttpRequest.BodyPublishers.ofByteArray(body)));
            switch (order.get("mode").asText()) {
                case "binary" -> writer.writeBinary(build(description));
                case "structured" -> writer.writeStructured(build(description), new JsonFormat());
                default -> writer.writeStructured(withMessage(build(description)), new ProtobufFormat());
            }
            HttpResponse<String> response = CLIENT.send(request.build(), HttpResponse.BodyHandlers.ofString());
            if (response.statusCode() != 204) {
                throw new IOException(response.body());
            }
        }
    }
}
