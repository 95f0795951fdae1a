train.learning_rate: {low: 1e-3, high: 1e-2, log: true}
