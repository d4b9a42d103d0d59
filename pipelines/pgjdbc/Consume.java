import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;
import org.postgresql.PGConnection;
import org.postgresql.replication.PGReplicationStream;

/** Prints each message of the slot, and then confirms it. */
public final class Consume {
  private Consume() {}

  public static void main(String[] url) throws IOException, SQLException {
    Properties settings = new Properties();
    settings.setProperty("user", System.getenv("PGUSER"));
    settings.setProperty("password", System.getenv("PGPASSWORD"));
    settings.setProperty("replication", "database");
    settings.setProperty("assumeMinServerVersion", "10");
    settings.setProperty("preferQueryMode", "simple");
    PGReplicationStream stream =
        DriverManager.getConnection(url[0], settings)
            .unwrap(PGConnection.class)
            .getReplicationAPI()
            .replicationStream()
            .logical()
            .withSlotName(System.getenv("LAB_SLOT"))
            .withSlotOption("format-version", 2)
            .start();

    // Not System.out, which would swallow an error.
    FileOutputStream out = new FileOutputStream(FileDescriptor.out);
    for (ByteBuffer message = stream.read(); message != null; message = stream.read()) {
      out.write(ByteBuffer.allocate(message.remaining() + 1).put(message).put((byte) '\n').array());
      stream.setAppliedLSN(stream.getLastReceiveLSN());
      stream.setFlushedLSN(stream.getLastReceiveLSN());
    }
    System.exit(1); // the server has ended the stream
  }
}
