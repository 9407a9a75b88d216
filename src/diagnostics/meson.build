sources = files('backend_benchmark.cc', 'benchmark_record.cc', 'reference_benchmark.cc', 'self_test.cc', 'self_test_report.cc')
