import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import { vi } from "vitest";
import { dynamoTable } from "../../packages/aws/dynamodb.ts";

/** Makes a table with Belayer's keys on an emulator, and waits until it answers. */
export async function createDynamoTable(client, TableName) {
  const keys = Object.entries({ pk: "HASH", sk: "RANGE" });
  const KeySchema = keys.map(([AttributeName, KeyType]) => ({ AttributeName, KeyType }));
  const AttributeDefinitions = keys.map(([AttributeName]) => ({ AttributeName, AttributeType: "S" }));
  await client.send(
    new CreateTableCommand({ TableName, BillingMode: "PAY_PER_REQUEST", KeySchema, AttributeDefinitions }),
  );
  await vi.waitFor(() => dynamoTable(client, TableName).get({ partition: "p", sort: "s" }), 10_000);
}
