package brokers

// kafkaSuite has the tests that share their code with JetStream's. The others are in ../kafka.
var kafkaSuite = suite[*kafkaServer]{
	"sdk-go":              testKafkaWithSDK,
	"stored dead letters": testKafkaFixtures,
}
